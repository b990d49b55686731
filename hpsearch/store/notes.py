"""The dashboard's note on a study, which hpsearch and the user both write in."""

import json
from difflib import SequenceMatcher

from sqlalchemy import Connection, select

from hpsearch.store.mirror import set_attributes
from hpsearch.store.optuna_schema import study_system_attributes as table

_PIECE, _VERSION, _PIECE_LENGTH = "dashboard:note_str:", "dashboard:note_ver", 2045


def replace_summary(connection: Connection, study_id: int, old: str, new: str) -> None:
    """Put the `new` summary in place of the `old`, keeping all that a user wrote."""
    query = select(table.c.key, table.c.value_json).where(table.c.study_id == study_id)
    stored = {key: json.loads(value) for key, value in connection.execute(query)}
    count = sum(key.startswith(_PIECE) for key in stored)
    note = _merged("".join(stored[f"{_PIECE}{index}"] for index in range(count)), old, new)
    count = max(count, -(-len(note) // _PIECE_LENGTH))
    pieces = {f"{_PIECE}{i}": note[i * _PIECE_LENGTH :][:_PIECE_LENGTH] for i in range(count)}
    set_attributes(connection, study_id, pieces | {_VERSION: stored.get(_VERSION, 0) + 1}, table)


def _merged(note: str, old: str, new: str) -> str:
    """If the old summary is not there whole, the lines that the user added or changed lead."""
    if old and old in note:
        return note.replace(old, new, 1)
    lines = note.splitlines()
    changes = SequenceMatcher(lambda line: not line, old.splitlines(), lines, autojunk=False)
    theirs = [
        "\n".join(lines[start:end]).strip("\n")
        for kind, _, _, start, end in changes.get_opcodes()
        if kind != "equal"
    ]
    return "\n\n".join([*filter(None, theirs), new])
