"""The papers' claims as paired differences: python -m benchmarks.concepts.claims INDEX...

Each index has had `vidx experiment civr07 lip06` run on it.
"""

import argparse
from pathlib import Path

import numpy as np

import vidx
from benchmarks.timing import print_head, print_row
from vidx.evaluation.statistics import confidence_interval

# The grid, and patterns for the ends of the names of the cells whose means are compared.
DIFFERENCES = {
    "DoG − the mean of LoG and the two Laplace forms (EER)": ("civr07-table1", "dog", "log|laplace"),
    "Laplace − affine forms (EER)": ("civr07-table1", "laplace", "affine"),
    "soft − tf": ("civr07-table3", "soft", "tf"),
    "tf − binary, 500 words": ("civr07-table3", "=500,.*tf", "=500,.*binary"),
    "tf − binary, 10,000 words": ("civr07-table3", "=10000,.*tf", "=10000,.*binary"),
    "tf-idf − tf": ("civr07-table3", "tf-idf", "tf"),
    "10,000 − 500 words": ("civr07-table3", "=10000,.*soft", "=500,.*soft"),
    "RBF − linear and intersection": ("civr07-table4", "gaussian|laplacian|sublinear|chi2", "=linear|intersection"),
    "those − Gaussian": ("civr07-table4", "laplacian|sublinear|chi2", "gaussian"),
    "words − colour+texture": ("civr07-table5", "=words", "=colour.texture"),
    "all − words": ("civr07-table5", "=words.colour.texture", "=words"),
    "words+colour − words+texture": ("civr07-table5", "=words.colour", "=words.texture"),
    "DoG+Hessian-Laplace − DoG (EER)": ("civr07-table6", "laplace", "dog"),
    "words+layout − words": ("lip06-table1", "=words.layout", "=words"),
    "with words − without": ("lip06-table2", "texture.words", "texture"),
    "with layout − without": ("lip06-table2", "texture.layout", "texture"),
}
_MEANS = """
    SELECT avg(value) FROM experiments WHERE experiment = ? AND regexp_matches(cell, '(' || ? || ')$')
    GROUP BY concept ORDER BY concept
"""


def difference(connection, grid, first, second):
    ours, theirs = (np.ravel(connection.execute(_MEANS, [grid, cells]).fetchall()) for cells in (first, second))
    low, high = confidence_interval(ours - theirs)
    return f"{np.mean(ours - theirs):+.3f} ({low:+.3f}, {high:+.3f})".replace("-", "−")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("indexes", nargs="+", type=Path)
    indexes = parser.parse_args().indexes
    connections = [vidx.open(folder).connect() for folder in indexes]
    print_head("Difference", *(folder.name for folder in indexes))
    for name, cells in DIFFERENCES.items():
        print_row(name, *(difference(connection, *cells) for connection in connections))


if __name__ == "__main__":
    main()
