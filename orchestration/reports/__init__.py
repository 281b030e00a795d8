"""Self-contained HTML pages: an evaluation's report, and one video explained."""

PAGE_SIGNATURE = b'<meta name="generator" content="framebank">'
