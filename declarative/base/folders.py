"""Where the program keeps what it remembers between runs."""

import os
from pathlib import Path


def state_folder() -> Path:
    """XDG_STATE_HOME holds on every system."""
    from platformdirs import user_state_path

    home = os.environ.get("XDG_STATE_HOME")
    if home:
        return Path(home, "declarative")
    return user_state_path("declarative")
