"""Audits of decision logs.

`run` reads the options (`options`) and the log (`logs`, `reading`), counts the log in one group-by
(`tally`) and gives the counts their meaning (`cells`). `disparity` turns them into figures, with
`rates`, `intervals`, `significance` and `strata`, and `caveats` and `left_out` say what they
omit. `conclusions` adds the `headline`, and the gaps in words (`findings`, `periods`).
"""
