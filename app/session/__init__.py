"""Running a session, without a screen.

`run` has the request checked by `admission`, and starts a `Script` in a thread (`running`). The script tells
a `Session` what to play and ask; the session works through a `Rig`, and sends `updates` to whatever attends
to it. docs/architecture.md lists the sub-packages.
"""
