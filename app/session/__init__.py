"""Running a session, without a screen.

`run` checks the request, and starts a `Script` in a thread. The script tells a `Session` what to play and
ask; the session works through a `Rig`, and sends `updates` to whatever displays it.

Starting and ending    run, demo, admission, setup, running, attend, updates
What a session does    script, which the other kinds extend; tasks, prediction
  at the bedside       bedside, form, signal_check, level_search, jobs
  in neurofeedback     neurofeedback, feedback, learning, allocation, unblinding
Keeping it safe        session, with its crew, playlist, intake, journal and meter
Clocks and processes   rig, parts; live_rig, processes, child, publishing; stepped_rig
From file to result    scoring, history, results, table, folder; replay, assess
The cart               cart; check, check_sound, check_amplifier
Between sessions       store, patients
"""
