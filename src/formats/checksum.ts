type Checksum = (bytes: Uint8Array, earlier?: number) => number;

/**
 * A 32-bit cyclic redundancy check, given its polynomial with the bits reversed. `earlier` is the checksum of what
 * came before. The usual package for this would be a tenth of the runtime's size.
 */
export function checksumOf(polynomial: number): Checksum {
  const table = new Int32Array(256).map((_, remainder) => {
    for (let bit = 0; bit < 8; bit++) remainder = (remainder >>> 1) ^ (remainder & 1 ? polynomial : 0);
    return remainder;
  });
  return (bytes, earlier = 0) => {
    let sum = ~earlier;
    for (let index = 0; index < bytes.length; index++) sum = (sum >>> 8) ^ table[(sum ^ bytes[index]) & 255];
    return ~sum >>> 0;
  };
}

export const crc32 = checksumOf(0xedb88320);
