-- DuckDB's side of the n-gram benchmark: count and sort all five orders into Parquet.
-- Words become integers first, which is much faster than grouping strings.
CREATE TEMP TABLE marked AS
SELECT unnest(['<S>'] || string_split(line, ' ') || ['</S>']) AS word
FROM read_csv(getvariable('input'), columns = {line: 'VARCHAR'}, header = false, delim = '\t', quote = '', escape = '', auto_detect = false);

CREATE TEMP TABLE vocabulary AS
SELECT word, (row_number() OVER (ORDER BY count(*) DESC, word))::INTEGER AS id FROM marked GROUP BY word;

CREATE TEMP TABLE ids AS SELECT id FROM marked JOIN vocabulary USING (word) ORDER BY marked.rowid;

SET VARIABLE stop = (SELECT id FROM vocabulary WHERE word = '</S>');

CREATE TEMP TABLE windows AS
SELECT id AS a, lead(id, 1) OVER () AS b, lead(id, 2) OVER () AS c, lead(id, 3) OVER () AS d, lead(id, 4) OVER () AS e
FROM ids;

COPY vocabulary TO 'vocabulary.parquet' (COMPRESSION zstd);
COPY (SELECT a, count(*) AS n FROM windows GROUP BY ALL ORDER BY ALL) TO '1.parquet' (COMPRESSION zstd);
COPY (SELECT a, b, count(*) AS n FROM windows WHERE a <> getvariable('stop') GROUP BY ALL ORDER BY ALL) TO '2.parquet' (COMPRESSION zstd);
COPY (SELECT a, b, c, count(*) AS n FROM windows WHERE getvariable('stop') NOT IN (a, b) GROUP BY ALL ORDER BY ALL) TO '3.parquet' (COMPRESSION zstd);
COPY (SELECT a, b, c, d, count(*) AS n FROM windows WHERE getvariable('stop') NOT IN (a, b, c) GROUP BY ALL ORDER BY ALL) TO '4.parquet' (COMPRESSION zstd);
COPY (SELECT a, b, c, d, e, count(*) AS n FROM windows WHERE getvariable('stop') NOT IN (a, b, c, d) GROUP BY ALL ORDER BY ALL) TO '5.parquet' (COMPRESSION zstd);
