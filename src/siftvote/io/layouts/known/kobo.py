"""KoboToolbox's data export, whose own columns begin with an underscore. R puts an X before that."""

from siftvote.io.layouts.named import Layout

RESPONSES = Layout(
    "a KoboToolbox export",
    signs=("(X.U.FEFF.)?start|X?_submission_time", "deviceid|X?_uuid"),
    samples_in="rows",
    id="X?_uuid",
    about=r"(X.U.FEFF.)?start|end|today|deviceid|phonenumber|username|audit|meta.\w+|X?__version__"
    r"|X?_(id|submission_time|validation_status|notes|status|submitted_by|tags|index)",
)
