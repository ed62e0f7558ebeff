/** Like `JSON.stringify`, but writes infinity as 1e999, which is valid JSON that parsers read as infinite. */
export function toJson(value: unknown, indent?: number): string {
  const marked = JSON.stringify(
    value,
    (_, item) => (item === Infinity || item === -Infinity ? `\0${item}` : item),
    indent,
  );
  return marked.replace(/"\\u0000(-?)Infinity"/g, (_, sign) => `${sign}1e999`);
}
