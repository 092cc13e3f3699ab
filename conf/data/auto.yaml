# How a table is read. Null or an empty list leaves the choice to trainpick.
sheet: null           # a workbook's sheet, by name or by number from 1
encoding: null        # of text that is not UTF-8, UTF-16 or Windows-1252, such as cp1251
separator: null       # comma, semicolon, tab, pipe, space (any run of them), or one character
decimal: null         # point or comma
header: null          # true, false, or the header's row counted from 1
missing: []           # more markers of missing values, such as [-200, refused]
day_first: null       # true if 01/02/2024 is the first of February
match_case: null      # true if Red and red are different categories

# Columns whose role is not to be inferred: by name, or by number when there is no header.
numeric: []           # also turns off the search for wild values in them
categorical: []
date: []
ignore: []

max_categories: null  # how many of a column's commonest categories get an input

# The size of a generated built-in problem.
rows: null
inputs: null
