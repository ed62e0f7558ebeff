"""Runs copies of a Gymnasium environment for policygrad. Its one argument is JSON: see gymnasium.ts.

Messages go over descriptor 3, so an environment may print what it likes. Numbers are little-endian.

    request: u32 count, then that many float64, in rows of [call, copy's index, the seed or the action...]
    answer:  u32 length, u32 count, that much JSON, then that many float64, in rows of
             [reward, terminated, truncated, the observation's numbers..., its images, 8 bytes to a number..., the mask...]

An empty request asks for the environment's description. Descriptor 4 is the heartbeat, a file of two int32: the row
being processed (-1 for none) and a count of the calls. The parent reads it to find which copy hung or crashed.

Descriptor 5 is a pipe that closes when the parent is done or has died. The host then closes its copies and exits.
Standard input is not used for this, since on Windows a thread that blocks on it makes importing NumPy hang.
"""

import json
import mmap
import os
import re
import signal
import struct
import sys
import threading
import time
import traceback

CREATE, RESET, STEP, CLOSE = range(4)
# How long a running call may continue after the parent closes descriptor 5, before it is interrupted.
GRACE_SECONDS = 1


class Host:
    def __init__(self, config):
        self.config = config
        self.heartbeat = memoryview(mmap.mmap(4, 8)).cast("i")
        self.copies = {}
        self.width = 0
        self.parent_done = False
        self.ending = False

    def answer(self, numbers):
        try:
            return self.serve(numbers) if numbers else (self.describe(), b"")
        except Exception as error:
            failure = {"row": self.heartbeat[0], "message": str(error)}
            if not isinstance(error, UsageError):
                failure.update(message=f"{type(error).__name__}: {error}", traceback=traceback.format_exc().rstrip())
            return {"failure": failure}, b""

    def make(self, index, seed):
        copy = self.copies[index] = Copy()
        copy.make(self.config, index, seed)
        return copy

    def describe(self):
        self.heartbeat[0] = 0
        description = self.make(0, 0).describe(self.config["flat"])
        self.copies.pop(0).close()
        return description

    def create(self, index, seed):
        env = self.make(index, seed).env
        self.action_space = env.action_space
        self.observations = [Leaf(env.observation_space, part) for part in self.config["observationParts"]]
        self.actions = [Leaf(env.action_space, part) for part in self.config["actionParts"]]
        self.mask_start = self.config["maskStart"]
        self.width = self.mask_start + (count_categories(env.action_space) if self.config["maskSource"] else 0)

    def action(self, row):
        if not self.actions[0].keys:
            return self.actions[0].read(row)
        return nest_values(self.action_space, {leaf.keys: leaf.read(row) for leaf in self.actions})

    def serve(self, numbers):
        requests = numpy.frombuffer(numbers).reshape(-1, self.config["requestWidth"])
        answers = numpy.zeros((len(requests), self.width))
        mask_source = self.config["maskSource"]
        infos = {}
        for row, (call, index, seed) in enumerate(requests[:, :3].tolist()):
            self.heartbeat[0] = row
            self.heartbeat[1] = (self.heartbeat[1] + 1) % 2**31
            if call == CREATE:
                self.create(int(index), int(seed))
                continue
            if call == CLOSE:
                self.copies.pop(index).close()
                continue
            copy, answer, ended = self.copies[index], answers[row], False
            if call == STEP:
                observation, reward, terminated, truncated, info = copy.call(copy.step, self.action(requests[row]))
                answer[0] = reward if isinstance(reward, float) else read_reward(reward)
                ended = terminated or truncated
                if ended:
                    answer[1:3] = bool(terminated), bool(truncated)
                if info:
                    infos[row] = numbers_in(info)
            else:
                observation, info = copy.call(copy.reset, int(seed))
            for leaf in self.observations:
                leaf.write(observation, answer)
            if mask_source and not ended:
                mask = copy.mask(mask_source, observation, info)
                answer[self.mask_start :] = flatten_mask(self.action_space, mask, self.actions)
        return {"infos": infos}, answers.tobytes()

    def stop(self, *_):
        """Handles SIGTERM from `watch_parent`, by raising SystemExit in the running call. One that a supervisor sends to
        the whole process group is left to the parent, which saves the run first."""
        if self.parent_done and not self.ending:
            raise SystemExit(128 + signal.SIGTERM)

    def watch_parent(self):
        while os.read(5, 1):
            pass
        self.parent_done = True
        time.sleep(GRACE_SECONDS)
        if not self.ending and hasattr(signal, "pthread_kill"):
            signal.pthread_kill(threading.main_thread().ident, signal.SIGTERM)  # also wakes a blocked system call
        elif not self.ending:
            signal.raise_signal(signal.SIGTERM)
        # A living parent kills this process before the sleep ends, so the exit below is for when the parent has died.
        time.sleep(self.config["exitSeconds"])
        os._exit(1)

    def end(self):
        """Closes the copies that a failure or an interruption has left open. Errors can only be printed by then."""
        self.ending = True
        self.heartbeat[0] = -1
        # Each copy is removed so that it is finalised: the watch_parent thread keeps this object alive at exit.
        for index in list(self.copies):
            try:
                self.copies.pop(index).close()
            except Exception:
                traceback.print_exc()


def send(outgoing, head, numbers):
    text = json.dumps(head)
    if "observationSpace" in head:
        text = re.sub(r'("(?:\\.|[^"\\])*")|Infinity', lambda found: found[1] or "1e999", text)
    message = memoryview(struct.pack("<II", len(text), len(numbers) // 8) + text.encode() + numbers)
    while message:
        message = message[outgoing.write(message) :]


def main(incoming, outgoing, config):
    sys.path[:1] = [config["folder"], os.getcwd()]  # for gym:module:Id and wrappers
    host = Host(config)
    signal.signal(signal.SIGTERM, host.stop)
    threading.Thread(target=host.watch_parent, daemon=True).start()
    try:
        while size := incoming.read(4):
            answer = host.answer(incoming.read(8 * struct.unpack("<I", size)[0]))
            host.heartbeat[0] = -1
            send(outgoing, *answer)
    except ConnectionError:
        pass  # The parent has died, so the host exits normally.
    finally:
        host.end()


if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent handles Ctrl+C
    for descriptor in (3, 4, 5):
        os.set_inheritable(descriptor, False)
    incoming, outgoing = os.fdopen(3, "rb"), os.fdopen(os.dup(3), "wb", buffering=0)
    try:
        import gymnasium
        import numpy
    except ImportError as error:
        remedy = "Run `pip install gymnasium`, or name another Python with --python PATH."
        incoming.read(4)
        send(outgoing, {"failure": {"row": 0, "message": f"{sys.executable} has no Gymnasium ({error}). {remedy}"}}, b"")
        sys.exit()

    # These two files are in the installed package, where no __pycache__ should be written.
    sys.dont_write_bytecode, earlier = True, sys.dont_write_bytecode
    from gymnasium_copy import Copy, numbers_in, read_reward
    from gymnasium_spaces import Leaf, UsageError, count_categories, flatten_mask, nest_values

    sys.dont_write_bytecode = earlier
    main(incoming, outgoing, json.loads(sys.argv[1]))
