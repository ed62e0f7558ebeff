"""Runs copies of a Gymnasium environment for policygrad. Its one argument is JSON: see gymnasium.ts.

Messages go over descriptor 3, so an environment may print what it likes. All is little-endian.

    request: u32 count, then that many float64, in rows of [call, copy's index, the seed or the action...]
    answer:  u32 length, u32 count, that much JSON, then that many float64, in rows of
             [reward, terminated, truncated, the observation..., the mask...]

An empty request asks for the environment's description. Descriptor 4 is a file of two int32: the row in hand (-1
for none) and a count of the calls. It tells the parent which copy is to blame for a hang or a crash.

Descriptor 5 is a pipe that closes when the parent is done or has died. The host then closes its copies and exits.
It is not standard input, since on Windows a thread that blocks on that makes importing NumPy hang.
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
# How long a call that is under way at the end may go on before it is interrupted.
GRACE_SECONDS = 1


class Host:
    def __init__(self, assignment):
        self.assignment = assignment
        self.turn = memoryview(mmap.mmap(4, 8)).cast("i")
        self.copies = {}
        self.width = 0
        self.ending = False

    def answer(self, numbers):
        try:
            return self.serve(numbers) if numbers else (self.describe(), b"")
        except Exception as error:
            failure = {"row": self.turn[0], "message": str(error)}
            if not isinstance(error, Advice):
                failure.update(message=f"{type(error).__name__}: {error}", traceback=traceback.format_exc().rstrip())
            return {"failure": failure}, b""

    def make(self, index, seed):
        copy = self.copies[index] = Copy()
        copy.make(self.assignment, index, seed)
        return copy

    def describe(self):
        self.turn[0] = 0
        description = self.make(0, 0).describe()
        self.copies.pop(0).close()
        return description

    def create(self, index, seed):
        env = self.make(index, seed).env
        self.action_space = env.action_space
        self.observations = lay_out(env.observation_space, self.assignment["observationOrder"], 3)
        self.actions = lay_out(env.action_space, self.assignment["actionOrder"], 2)
        self.mask_start = self.observations[-1].place.stop
        self.width = self.mask_start + (count_categories(env.action_space) if self.assignment["maskSource"] else 0)

    def action(self, row):
        if not self.actions[0].keys:
            return self.actions[0].read(row)
        return assemble(self.action_space, {leaf.keys: leaf.read(row) for leaf in self.actions})

    def serve(self, numbers):
        requests = numpy.frombuffer(numbers).reshape(-1, self.assignment["requestWidth"])
        answers = numpy.zeros((len(requests), self.width))
        mask_source = self.assignment["maskSource"]
        infos = {}
        for row, (call, index, seed) in enumerate(requests[:, :3].tolist()):
            self.turn[0] = row
            self.turn[1] = (self.turn[1] + 1) % 2**31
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
        """Unwinds the call that is under way, on SIGTERM."""
        if not self.ending:
            raise SystemExit(128 + signal.SIGTERM)

    def watch_parent(self):
        while os.read(5, 1):
            pass
        time.sleep(GRACE_SECONDS)
        if not self.ending and hasattr(signal, "pthread_kill"):
            signal.pthread_kill(threading.main_thread().ident, signal.SIGTERM)  # also wakes a blocked system call
        elif not self.ending:
            signal.raise_signal(signal.SIGTERM)
        # A parent that is alive has killed this process by then.
        time.sleep(self.assignment["endSeconds"])
        os._exit(1)

    def end(self):
        """Closes the copies that a failure or an interruption has left open. No answer can carry an error any more."""
        self.ending = True
        self.turn[0] = -1
        # What this object still held at exit would never be finalised, as the watching thread keeps it alive.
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


def main(incoming, outgoing, assignment):
    sys.path[:1] = [assignment["folder"], os.getcwd()]  # for gym:module:Id and wrappers
    host = Host(assignment)
    signal.signal(signal.SIGTERM, host.stop)
    threading.Thread(target=host.watch_parent, daemon=True).start()
    try:
        while size := incoming.read(4):
            answer = host.answer(incoming.read(8 * struct.unpack("<I", size)[0]))
            host.turn[0] = -1
            send(outgoing, *answer)
    except ConnectionError:
        pass  # The parent has died, which is one of the ways to end.
    finally:
        host.end()


if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl+C is the parent's to handle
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

    # These two files are in the installed package, which is not ours to write to.
    sys.dont_write_bytecode, earlier = True, sys.dont_write_bytecode
    from gymnasium_copy import Copy, numbers_in, read_reward
    from gymnasium_spaces import Advice, assemble, count_categories, flatten_mask, lay_out

    sys.dont_write_bytecode = earlier
    main(incoming, outgoing, json.loads(sys.argv[1]))
