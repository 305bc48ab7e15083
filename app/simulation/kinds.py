"""The kinds of simulated patient."""

KINDS = {
    "two-state": "the late response is all or none",
    "graded": "the late response grows smoothly with level",
    "graded-drifting": "graded, with a size and threshold that wander over minutes",
    "graded-jitter": "graded, with a threshold that jitters from trial to trial",
    "early-only": "an early response and no late one",
    "none": "no response at all",
    "blink": "graded, with a blink after some loud sounds",
    "twitch": "graded, with a muscle twitch after some loud sounds",
    "k-complex": "an early response, and a K-complex after some loud sounds",
}
