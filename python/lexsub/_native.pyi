__version__: str

class ArrowTable:
    def __arrow_c_stream__(self, requested_schema: object = None) -> object: ...

class LoadedMethod:
    def __init__(
        self,
        method: str,
        settings: list[str],
        resources: str | None,
        device: str,
        for_rewriting: bool,
    ) -> None: ...
    def suggest(self, texts: list[str], top: int, marked: bool) -> ArrowTable: ...
    def rewrite(
        self, texts: list[str], spans: list[list[tuple[int, int]]], settings: str
    ) -> ArrowTable: ...

def run(file: str | None, settings: str) -> str: ...
def main(arguments: list[str]) -> int: ...
