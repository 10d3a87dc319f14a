"""The results of Applied Biosystems' qPCR programs: SDS, and QuantStudio's Design and Analysis."""

from siftvote.io.layouts.named import Layout

RESULTS = Layout(
    "Applied Biosystems' qPCR results",
    signs=("Well", "Task", "Sample( Name)?", "Cr?[tq]"),
    samples_in="rows",
    sheets="Results",
    long=(
        ("Sample Name", "Sample"),
        ("Target Name", "Target", "Detector Name", "Detector"),
        ("Ct", "Cq", "Crt"),
    ),
    dropped={"Task": "NTC", "Omit": "true|1"},
)
