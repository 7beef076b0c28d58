"""Options of the commands that make or judge rewrites."""

from cadcon_plugin.commands._options import settings_options

check_options = settings_options(
    "check_settings",
    {
        "max_edit_distance": {"type": float, "metavar": "SHARE", "help": "Reject a rewrite that changes more words."},
        "flip_classifier": {"metavar": "MODEL", "help": "Check labels with a cadcon run or Hugging Face classifier."},
        "flip_nli": {"metavar": "MODEL", "help": "Check labels with an NLI model."},
        "flip_hypothesis": {"metavar": "TEXT", "help": 'For --flip-nli.  [default: "This text is {label}."]'},
    },
)
