"""Square-root-free Givens rotations (Gentleman 1973) on a small least-squares problem.

A *triangle* t in m unknowns s stands for sum_i d_i (s_i + sum_{j>i} u_ij s_j - z_i)^2. Row i
takes the m + 1 places from t[i * (m + 1)]: d_i on the diagonal, u_ij after it, z_i last.
The same code runs on floats and on SIMD lanes.
"""

from smoothbench.smoothers.kernels.compiling import inline
from smoothbench.smoothers.kernels.lanes import Lanes, Scratch

# The weight of an empty row. Not zero, so that a rotation never divides 0 by 0.
EMPTY = 1e-150


@inline
def clear_row(t: Scratch, m: int, i: int, zero: Lanes) -> None:
    for j in range(m + 1):
        t[i * (m + 1) + j] = zero
    t[i * (m + 1) + i] = zero + EMPTY


@inline
def absorb(t: Scratch, m: int, row: Scratch, weight: Lanes, lead: int) -> Lanes:
    """Add weight * (row[:m] . s - row[m])^2, where row[:lead] is 0. Returns the minimum's rise."""
    for i in range(m):
        if i >= lead:
            at = i * (m + 1)
            entry = row[i]
            pull = weight * entry
            total = t[at + i] + pull * entry
            inverse = 1.0 / total
            keep = t[at + i] * inverse
            take = pull * inverse
            t[at + i] = total
            weight = weight * keep
            for j in range(m + 1):
                if j > i:
                    old = t[at + j]
                    t[at + j] = keep * old + take * row[j]
                    row[j] = row[j] - entry * old
    return weight * row[m] * row[m]


@inline
def eliminate_last(t: Scratch, m: int, pivot: Scratch, zero: Lanes) -> None:
    """Minimise over v = s[m-1], leaving a triangle in the other unknowns and an empty last row.

    `pivot` receives the term that held v: pivot[m-1] * (v + pivot[:m-1] . s - pivot[m])^2.
    """
    last = m - 1
    for j in range(m + 1):
        pivot[j] = t[last * (m + 1) + j] if j >= last else zero
    # Going upwards keeps the other rows triangular.
    for step in range(last):
        i = last - 1 - step
        at = i * (m + 1)
        entry = t[at + last]
        pull = t[at + i] * entry
        total = pivot[last] + pull * entry
        inverse = 1.0 / total
        keep = pivot[last] * inverse
        take = pull * inverse
        pivot[last] = total
        pivot[i] = take
        t[at + i] = t[at + i] * keep
        t[at + last] = zero
        for j in range(m + 1):
            if j > i and j != last:
                old = t[at + j]
                t[at + j] = old - entry * pivot[j]
                pivot[j] = keep * pivot[j] + take * old
    clear_row(t, m, last, zero)
