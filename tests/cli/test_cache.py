import os

from gerfjax.runtime import cache
from tests import support

PROGRAM = """
from gerfjax.runtime.cache import keep_compiled_code
keep_compiled_code()
import jax
print(jax.jit(lambda x: 2 * x)(21))
"""


def test_a_damaged_entry_is_replaced_in_silence(tmp_path):
    environment = {k: v for k, v in os.environ.items() if k != "JAX_COMPILATION_CACHE_DIR"}
    environment["XDG_CACHE_HOME"] = str(tmp_path)
    support.python("-c", PROGRAM, env=environment)
    (entry,) = tmp_path.glob("gerfjax/*lambda*-cache")
    entry.write_bytes(entry.read_bytes()[:40])
    done = support.python("-c", PROGRAM, env=environment)
    assert (done.stdout, done.stderr) == ("42\n", "")
    assert entry.stat().st_size > 400


def test_the_oldest_entries_go_first_and_nothing_else_goes(tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "MOST_BYTES", 25)
    for age, name in enumerate(("new-cache", "middle-cache", "old-cache", "notes.txt")):
        (tmp_path / name).write_bytes(bytes(10))
        os.utime(tmp_path / name, (1000 - age,) * 2)
    cache._trim(tmp_path)
    assert {path.name for path in tmp_path.iterdir()} == {"new-cache", "middle-cache", "notes.txt"}
