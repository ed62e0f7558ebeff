"""Reads our files with the outside world's own readers, and prints what they saw. Usage: read.py KIND PATH"""

import json
import sys

import numpy as np

kind, path = sys.argv[1:]
if kind == "safetensors":
    from safetensors import safe_open

    with safe_open(path, "numpy") as file:
        seen = {"metadata": file.metadata(), "tensors": {name: file.get_tensor(name).tolist() for name in file.keys()}}
elif kind == "events":
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    events = EventAccumulator(path, size_guidance={"scalars": 0}).Reload()
    seen = {tag: [[event.step, event.value] for event in events.Scalars(tag)] for tag in events.Tags()["scalars"]}
else:
    import onnx
    import onnxruntime

    onnx.checker.check_model(path, full_check=True)
    session = onnxruntime.InferenceSession(path)
    types = {"tensor(float)": np.float32, "tensor(double)": np.float64, "tensor(int64)": np.int64, "tensor(bool)": bool}
    given = json.load(open(path + ".json"))
    inputs = {item.name: np.array(given.pop(item.name), types[item.type]) for item in session.get_inputs()}
    assert not given, f"no such inputs: {list(given)}"
    names = [item.name for item in session.get_outputs()]

    def run(rows):
        outputs = session.run(None, {name: values[rows] for name, values in inputs.items()})
        return {name: values.tolist() for name, values in zip(names, outputs)}

    seen = {"batch": run(slice(None)), "single": run(slice(0, 1))}
    seen["types"] = {item.name: item.type for item in session.get_inputs()}
    seen["opset"] = onnx.load(path).opset_import[0].version
print(json.dumps(seen).replace("Infinity", "1e999"))
