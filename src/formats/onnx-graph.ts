// A small builder of ONNX graphs, in which each value is known by its name.
import { create, type MessageInitShape, toBinary } from "@bufbuild/protobuf";
import {
  AttributeProto_AttributeType as AttributeType,
  TensorProto_DataType as DataType,
  type GraphProtoSchema,
  ModelProtoSchema,
} from "onnx-buf";
import { bytesOf } from "./safetensors.js";

/** The newest that Unity Sentis 2.1 reads. */
const OPSET = 15n;

const TYPES = { float32: DataType.FLOAT, float64: DataType.DOUBLE, int64: DataType.INT64, bool: DataType.BOOL };
type TypeName = keyof typeof TYPES;
type Parts = Required<
  Pick<
    Exclude<MessageInitShape<typeof GraphProtoSchema>, { $typeName: string }>,
    "node" | "initializer" | "input" | "output"
  >
>;

export class Graph {
  private readonly parts: Parts = { node: [], initializer: [], input: [], output: [] };
  private readonly stateOutputs: Parameters<Graph["output"]>[] = [];
  private count = 0;

  /** `shape` leaves out the batch axis, which comes first. */
  input(name: string, type: TypeName, shape: readonly number[]): string {
    this.parts.input.push(describe(name, type, shape));
    return name;
  }

  output(name: string, value: string, type: TypeName, shape: readonly number[]): void {
    this.parts.node.push({ opType: "Identity", input: [value], output: [name] });
    this.parts.output.push(describe(name, type, shape));
  }

  /** A recurrent state, which is listed after all other outputs. */
  stateOutput(name: string, value: string, size: number): void {
    this.stateOutputs.push([name, value, "float32", [size]]);
  }

  floats(values: ArrayLike<number>, shape: readonly number[] = [values.length]): string {
    return this.constant(Float32Array.from(values), DataType.FLOAT, shape);
  }

  doubles(values: Float64Array): string {
    return this.constant(values, DataType.DOUBLE, [values.length]);
  }

  int64s(values: readonly number[], shape: readonly number[] = [values.length]): string {
    return this.constant(BigInt64Array.from(values, BigInt), DataType.INT64, shape);
  }

  /** Adds an operator, whose attributes are whole numbers or lists of them, and returns its result. */
  apply(opType: string, input: string[], attributes: Record<string, number | readonly number[]> = {}): string {
    const name = `${opType}_${++this.count}`;
    const attribute = Object.entries(attributes).map(([key, value]) =>
      typeof value === "number"
        ? { name: key, type: AttributeType.INT, i: BigInt(value) }
        : { name: key, type: AttributeType.INTS, ints: value.map(BigInt) },
    );
    this.parts.node.push({ name, opType, input, output: [name], attribute });
    return name;
  }

  cast(value: string, type: TypeName): string {
    return this.apply("Cast", [value], { to: TYPES[type] });
  }

  /** Joins values along their last axis. */
  concat(values: string[]): string {
    return values.length === 1 ? values[0] : this.apply("Concat", values, { axis: -1 });
  }

  transpose(value: string, perm: readonly number[]): string {
    return this.apply("Transpose", [value], { perm });
  }

  scale(value: string, factor: number): string {
    return factor === 1 ? value : this.apply("Mul", [value, this.floats([factor], [])]);
  }

  /** Adds a column that holds a constant to a matrix. */
  append(value: string, constant: number): string {
    return this.apply("Pad", [value, this.int64s([0, 0, 0, 1]), this.floats([constant], [])]);
  }

  /** `value` where `condition` holds, and elsewhere the constant. */
  where(condition: string, value: string, otherwise: number): string {
    return this.apply("Where", [condition, value, this.floats([otherwise], [])]);
  }

  /** `count` columns of the last axis, from `first` on. */
  slice(value: string, first: number, count: number): string {
    return this.apply("Slice", [value, this.int64s([first]), this.int64s([first + count]), this.int64s([-1])]);
  }

  /** Keeps the batch axis, and gives the other axes this shape. */
  reshape(value: string, shape: readonly number[]): string {
    return this.apply("Reshape", [value, this.int64s([0, ...shape])]);
  }

  toBytes(metadata: Record<string, string>): Uint8Array {
    for (const state of this.stateOutputs) this.output(...state);
    const model = create(ModelProtoSchema, {
      irVersion: 8n,
      producerName: "policygrad",
      opsetImport: [{ domain: "", version: OPSET }],
      graph: { name: "policy", ...this.parts },
      metadataProps: Object.entries(metadata).map(([key, value]) => ({ key, value })),
    });
    return toBinary(ModelProtoSchema, model);
  }

  private constant(values: ArrayBufferView, dataType: DataType, shape: readonly number[]): string {
    const name = `constant_${++this.count}`;
    this.parts.initializer.push({
      name,
      dataType,
      dims: shape.map(BigInt),
      rawData: bytesOf(values) as Uint8Array<ArrayBuffer>,
    });
    return name;
  }
}

function describe(name: string, type: TypeName, shape: readonly number[]): Parts["input"][number] {
  const dim = [
    { value: { case: "dimParam" as const, value: "batch" } },
    ...shape.map((length) => ({ value: { case: "dimValue" as const, value: BigInt(length) } })),
  ];
  return { name, type: { value: { case: "tensorType", value: { elemType: TYPES[type], shape: { dim } } } } };
}
