"""A training script in miniature: gradient descent on a narrow bowl, with a checkpoint."""

import argparse
import json
import os
from pathlib import Path

parser = argparse.ArgumentParser()
parser.add_argument("--lr", type=float)
parser.add_argument("--momentum", type=float)
given = parser.parse_args()

checkpoint = Path(os.environ["HPSEARCH_TRIAL_DIR"], "checkpoint.json")
start = {"losses": [], "x": [1.0, 1.0], "speed": [0.0, 0.0]}
state = json.loads(checkpoint.read_text()) if checkpoint.exists() else start
for loss in state["losses"]:  # a retried trial reports its whole curve again
    print(f"value={loss}")
while len(state["losses"]) < 20:
    for axis, steepness in enumerate((1, 20)):
        slope = 2 * steepness * state["x"][axis]
        state["speed"][axis] = given.momentum * state["speed"][axis] - given.lr * slope
        state["x"][axis] += state["speed"][axis]
    state["losses"].append(state["x"][0] ** 2 + 20 * state["x"][1] ** 2)
    checkpoint.with_suffix(".new").write_text(json.dumps(state))
    checkpoint.with_suffix(".new").replace(checkpoint)
    print(f"value={state['losses'][-1]}")
