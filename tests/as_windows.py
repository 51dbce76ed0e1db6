"""`python as_windows.py ARGUMENTS` is the `declarative` command under those rules of Windows that Linux can imitate.

- The package sees neither the modules nor the names that Windows lacks. Libraries do: they have code for both.
- A file that is open cannot be renamed, replaced or removed, a folder cannot be opened, and `rename` never replaces.
- File names cannot hold the characters that Windows reserves.
- Text without a stated encoding would be in the system's code page, so that is an error.
"""

import builtins
import os
import re
import sys
import traceback
import warnings
from pathlib import Path
from types import ModuleType

import psutil

MISSING_MODULES = {"fcntl", "grp", "pty", "pwd", "resource", "termios", "tty", "posix"}
MISSING_NAMES = {
    "os": (
        "fork register_at_fork chown fchown lchown fchmod killpg setsid setpgid getpgid getuid geteuid getgid getegid "
        "set_blocking get_blocking pread pwrite mkfifo uname sysconf statvfs sched_getaffinity fdatasync environb "
        "getxattr setxattr listxattr O_DIRECTORY O_NOFOLLOW O_NONBLOCK O_CLOEXEC O_TMPFILE"
    ),
    "signal": "SIGKILL SIGHUP SIGPIPE SIGALRM SIGQUIT SIGCHLD SIGUSR1 SIGSTOP alarm setitimer pthread_sigmask",
    "select": "poll epoll",
    "selectors": "PollSelector EpollSelector",
    "socket": "AF_UNIX",
    "time": "tzset clock_gettime",
}
real_import = builtins.__import__


def without_missing_names(module):
    missing = MISSING_NAMES[module.__name__].split()
    copy = ModuleType(module.__name__)
    vars(copy).update({name: value for name, value in vars(module).items() if name not in missing})
    return copy


def import_as_on_windows(name, globals=None, locals=None, fromlist=(), level=0):
    is_ours = (globals or {}).get("__name__", "").partition(".")[0] == "declarative"
    if is_ours and name in MISSING_MODULES:
        raise ModuleNotFoundError(f"No module named {name!r}")
    module = real_import(name, globals, locals, fromlist, level)
    if is_ours and module.__name__ in MISSING_NAMES:
        return without_missing_names(module)
    return module


def refuse_if_open(path):
    if os.path.realpath(os.fsdecode(path)) in {file.path for file in psutil.Process().open_files()}:
        raise PermissionError(13, "The process cannot access the file because it is being used by another process")


def is_in_our_folders(path):
    return isinstance(path, str | os.PathLike) and Path(path).absolute().is_relative_to(Path.cwd())


def is_called_by(library):
    return any(library in frame.f_code.co_filename for frame, _ in traceback.walk_stack(sys._getframe()))


def audit(event, arguments):
    if event == "os.rename":
        refuse_if_open(arguments[0])
        refuse_if_open(arguments[1])
    elif event == "os.remove" and not is_called_by("filelock") and not os.fsdecode(arguments[0]).endswith(".lock"):
        # Locks are exempt, since filelock's code for Windows, which does not run here, removes its own files.
        refuse_if_open(arguments[0])
    elif event == "open" and is_in_our_folders(arguments[0]):
        if re.search(r'[<>:"|?*]', Path(arguments[0]).name):
            raise OSError(22, "Invalid argument")
        # These two open folders only in their code for Linux.
        if os.path.isdir(arguments[0]) and not is_called_by("shutil") and not is_called_by("tempfile"):
            raise PermissionError(13, "Permission denied")


def rename(source, target, **options):
    if os.path.lexists(target):
        raise FileExistsError(17, "Cannot create a file when that file already exists")
    os.replace(source, target, **options)


if __name__ == "__main__":
    assert sys.flags.warn_default_encoding, "start Python with -X warn_default_encoding"
    real_filter = warnings.simplefilter

    def keep_encoding_errors(*arguments, **options):
        real_filter(*arguments, **options)
        warnings.filterwarnings("error", category=EncodingWarning, module=r"declarative\b")

    warnings.simplefilter = keep_encoding_errors
    warnings.simplefilter("ignore")
    builtins.__import__ = import_as_on_windows
    os.rename = rename
    sys.addaudithook(audit)
    from declarative.cli import main

    main()
