"""Tags, lemmatises and parses a file with spaCy, and prints the CPU seconds that took."""

import os
import sys
import time
from pathlib import Path


def main() -> None:
    # Idle BLAS threads spin, which would count against spaCy.
    os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"
    import spacy

    pipeline = spacy.load("en_core_web_sm", exclude=["ner"])
    paragraphs = [line for line in Path(sys.argv[1]).read_text().splitlines() if line]
    times = []
    for batch_size in (32, 256):
        start = time.process_time()
        for _ in pipeline.pipe(paragraphs, batch_size=batch_size):
            pass
        times.append(time.process_time() - start)
    print(min(times))


if __name__ == "__main__":
    main()
