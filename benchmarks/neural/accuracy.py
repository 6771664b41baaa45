"""The neural profile's accuracy on PASCAL VOC, beside float32: python -m benchmarks.neural.accuracy VOC_DIR WORK_DIR"""

import argparse
from pathlib import Path

import numpy as np

from benchmarks.concepts.sets import mean_ap, read_labels, unlabelled_copy
from benchmarks.timing import print_head, print_row
from tests.stills import write_labels

# In the alphabetical order of VOC's own names. The translations are a language model's.
NAMES = {
    "German": """Flugzeug, Fahrrad, Vogel, Boot, Flasche, Bus, Auto, Katze, Stuhl, Kuh, Esstisch, Hund, Pferd, Motorrad,
        Person, Topfpflanze, Schaf, Sofa, Zug, Fernseher""",
    "French": """avion, vélo, oiseau, bateau, bouteille, bus, voiture, chat, chaise, vache, table à manger, chien,
        cheval, moto, personne, plante en pot, mouton, canapé, train, téléviseur""",
    "Spanish": """avión, bicicleta, pájaro, barco, botella, autobús, coche, gato, silla, vaca, mesa de comedor, perro,
        caballo, motocicleta, persona, planta en maceta, oveja, sofá, tren, televisor""",
}
_EXAMPLES = 200


def concepts(photographs, work, profile, draws):
    labels, test = read_labels(photographs / "train.csv"), photographs / "test.csv"

    def trained(file=None, **options):
        index = unlabelled_copy(photographs, profile, work, "neural")
        if file:
            index.label(file)
        index.train(**options)
        return mean_ap(index, test)

    def five(seed):
        random = np.random.default_rng(seed)
        rows = [(path, name, 1) for name, own in labels.items() for path in random.choice(own[1], 5, replace=False)]
        return trained(write_labels(work / "five.csv", rows))

    names = [sorted(labels), *(each.split(",") for each in NAMES.values())]
    by_name = [trained(texts=dict(zip(sorted(labels), each, strict=True))) for each in names]
    return [*by_name, float(np.mean([five(seed) for seed in range(draws)])), trained(photographs / "train.csv")]


def same_kind(photographs, work):
    """Of the ten pictures most like a test picture, the share that have its rarest concept."""
    index, labels = unlabelled_copy(photographs, "neural", work, "neural"), read_labels(photographs / "test.csv")
    index.forget(*{path for own in read_labels(photographs / "train.csv").values() for path in [*own[0], *own[1]]})
    query = "SELECT path, shot_id, vector FROM features JOIN shots USING (shot_id) JOIN videos USING (video_id)"
    paths, shot_ids, vectors = map(
        np.array, zip(*index.sql(f"{query} WHERE channel = 'embedding' ORDER BY 1").fetchall(), strict=True)
    )
    kinds = sorted((set(map(str, own[1])) for own in labels.values()), key=len)
    shares = []
    for at in np.random.default_rng(0).choice(len(paths), _EXAMPLES, replace=False):
        kind = next(each for each in kinds if paths[at] in each)
        ours = [row[2] for row in index.search(like=str(shot_ids[at]), top=11).fetchall()[1:]]
        alone = paths[np.argsort(-vectors @ vectors[at])[1:11]]
        shares.append([np.mean([path in kind for path in found]) for found in (ours, alone)])
    return np.mean(shares, axis=0).tolist()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photographs", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--draws", type=int, default=3)
    parser.add_argument("--profiles", nargs="*", help="in place of `neural` and the same in float32")
    arguments = parser.parse_args()
    (precise := arguments.work / "float32.toml").write_text(
        'extends = "neural"\nchannels.embedding.precision = "float32"'
    )
    print_head("Profile", "Names alone", *NAMES, f"Five positives (mean of {arguments.draws})", "All training labels")
    for profile in arguments.profiles or ("neural", precise):
        found = concepts(arguments.photographs, arguments.work, profile, arguments.draws)
        print_row(Path(profile).stem, *(f"{value:.4f}" for value in found))
    print_head("Precision at 10 of `--like`", "Of the embedding alone")
    print_row(*same_kind(arguments.photographs, arguments.work))


if __name__ == "__main__":
    main()
