"""Score `declarative repair` on seeded redesigns of real listings. See docs/repair.md for the method."""

from collections import Counter

import pages
from redesigns import try_repair

# Formasaurus's every fourth page, one to a site, for which `init` gives 8 to 200 rows with a title, a url and more.
MORE_SITES = "23 39 107 115 119 171 207 219 239 323 331 339 379 399 423 427 467 531 547 563"


def listings(*, held_out):
    if held_out:
        return [{"path": f"{number}.html"} for number in MORE_SITES.split()]
    return [label for labels in pages.labels("listings").values() for label in labels]


def main():
    parser = pages.parser(__doc__)
    parser.add_argument("--seeds", type=int, nargs="+", default=[1, 2, 3])
    parser.add_argument("--only", default="", metavar="TEXT", help="only the pages whose path has this")
    options = parser.parse_args()
    counts = Counter()
    for label in listings(held_out=options.held_out):
        if options.only not in label["path"]:
            continue
        path = pages.path_of(label, options.folder)
        spec, page = pages.spec_for(path), path.read_text("utf-8", "replace")
        for seed in options.seeds:
            verdict, said = try_repair(spec, page, seed)
            counts[verdict] += 1
            if options.show or verdict in ("unsure", "wrong"):
                print(f"{label['path']}, seed {seed}: {verdict}\n{said}\n")
    print(", ".join(f"{counts[name]} {name}" for name in ("restored", "unsure", "wrong", "unbroken")))


if __name__ == "__main__":
    main()
