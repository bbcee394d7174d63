"""Erasing a person from a gallery. It needs JAX only for a model that holds templates."""

import json
import logging
import sqlite3
from pathlib import Path

from gerfjax.core.errors import GerfjaxError
from gerfjax.core.walk import folded_name
from gerfjax.recognition import database


def remove(path: Path, subject: str) -> int:
    """Returns how many walks went, and logs what the model may still owe to that person."""
    subject, names = database.clean_name(subject), list(database.people(path))
    with database.transaction(path, write=True) as connection:
        count = connection.execute("DELETE FROM walks WHERE subject = ?", (subject,)).rowcount
        if not count:
            raise database.unknown_person(subject, names)
        source = _erase_templates(connection, path)
        database.new_revision(connection)
        # Deleting zeroes the rows, but page splits can leave old copies of short values behind.
        connection.execute("COMMIT")
        try:
            connection.execute("VACUUM")
        except sqlite3.OperationalError as error:
            raise GerfjaxError(
                f"{subject} is removed from {path}, but it could not be rewritten ({error}), so "
                "traces may remain. Free some disk space and run VACUUM on it with sqlite3."
            ) from error
        connection.execute("BEGIN")
    logger = logging.getLogger("gerfjax")
    owing = (
        "The model was fitted on %s. If %s is in that data, its fitted state (means, axes and "
        "thresholds) still derives from their walks: fit it again without them, and give it to "
        "`gerfjax enroll --model`."
    )
    logger.warning(owing, source, subject)
    for name in names:
        if name != subject and folded_name(name) == folded_name(subject):
            logger.warning("'%s' is still enrolled. Remove that name too if it is theirs.", name)
    return count


def _erase_templates(connection: sqlite3.Connection, path: Path) -> str:
    """A model of format 1 holds training walks without their names, so all of them must go.

    Returns what the model was fitted on.
    """
    (data,) = connection.execute("SELECT data FROM model").fetchone()
    try:
        header = json.loads(database.model_metadata(data)["model"])
        source, has_templates = header["fitted_on"], any(header["cohort"])
    except (ValueError, KeyError, TypeError) as error:
        raise sqlite3.DatabaseError("its model cannot be read") from error
    if has_templates:
        from gerfjax.recognition import model_file

        recogniser = model_file.from_bytes(data, f"The model in {path}")
        data = model_file.to_bytes(recogniser.without_templates())
        database.store_model(connection, data, model_file.identity(data))
    return source
