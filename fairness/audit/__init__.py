"""Audits of decision logs: one cleaned frame, and then analyses.

`run` reads the options (`settings`, `options`) and the log (`logs`, `reading`), counts the cleaned
frame in one group-by (`tally`) and gives the counts their meaning (`cells`). `disparity` turns them
into rates and gaps, and `caveats` and `left_out` say what those omit. Each of the `analyses` adds
to every step (`analysis`). `conclusions` adds the `headline`, and the gaps in words (`findings`).
"""
