"""Differential privacy for each row: what may be opened, the noise, and what it costs.

Two data sets are neighbors if one member holds one more row in the one than in the other.
`openings` declares how far a row can move a total, `mechanism` adds Gaussian noise in proportion,
and `accounting` adds up the costs. Job programs reach all this only through `secure.joint`.
"""
