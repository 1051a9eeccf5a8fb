-- DuckDB's side of the thesaurus benchmark: the computation of docs/resources.md, from CoNLL-U
-- with Universal Dependencies labels. Words and relations become integers early, numbered in
-- the order that breaks ties.
CREATE TEMP TABLE tokens AS
SELECT (sum((column0 = '1')::INTEGER) OVER (ROWS UNBOUNDED PRECEDING))::INTEGER AS sentence_id, column0::INTEGER AS position,
       column2 AS lemma, column3 AS upos, column6::INTEGER AS head, column7 AS deprel
FROM read_csv(getvariable('input'), delim = '\t', quote = '', escape = '', header = false, auto_detect = false, null_padding = true,
    columns = {column0: 'TEXT', column1: 'TEXT', column2: 'TEXT', column3: 'TEXT', column4: 'TEXT',
               column5: 'TEXT', column6: 'TEXT', column7: 'TEXT', column8: 'TEXT', column9: 'TEXT'})
WHERE column7 IS NOT NULL AND column0 NOT LIKE '#%';

SET preserve_insertion_order = false;

CREATE TEMP TABLE spellings AS
SELECT lemma, lower(replace(translate(nfc_normalize(lemma), '‘’ʼ“”„‐‑', '''''''"""--'), 'İ', 'i' || chr(775))) AS plain
FROM (SELECT DISTINCT lemma FROM tokens);

CREATE TEMP TABLE words AS
SELECT sentence_id, position, head, deprel, split_part(deprel, ':', 1) AS base, plain,
       CASE upos WHEN 'NOUN' THEN 'n' WHEN 'VERB' THEN 'v' WHEN 'ADJ' THEN 'a' WHEN 'ADV' THEN 'r' ELSE lower(upos) END AS pos
FROM tokens JOIN spellings USING (lemma) WHERE head > 0 OR deprel = 'root';

-- Each member of a list, with the list's first member.
CREATE TEMP TABLE lists AS
WITH RECURSIVE conjuncts AS MATERIALIZED (SELECT sentence_id, position, head FROM words WHERE deprel = 'conj'),
climb AS (
    SELECT sentence_id, position, head AS first, 1 AS steps FROM conjuncts
    UNION ALL
    SELECT c.sentence_id, c.position, up.head, steps + 1
    FROM climb c JOIN conjuncts up ON up.sentence_id = c.sentence_id AND up.position = c.first
)
SELECT sentence_id, position, arg_max(first, steps) AS first FROM climb GROUP BY ALL;

CREATE TEMP TABLE arcs AS
WITH prepositions AS (
    SELECT sentence_id, head AS position, arg_min(plain, position) AS marker FROM words WHERE deprel = 'case' GROUP BY 1, 2
), conjunctions AS (
    SELECT w.sentence_id, coalesce(l.first, w.head) AS first, arg_max(plain, w.position) AS marker
    FROM words w LEFT JOIN lists l ON l.sentence_id = w.sentence_id AND l.position = w.head
    WHERE deprel = 'cc' GROUP BY 1, 2
), members AS (
    SELECT sentence_id, position, marker FROM lists JOIN conjunctions USING (sentence_id, first)
)
SELECT h.plain || '#' || h.pos AS head, d.plain || '#' || d.pos AS dependent,
       coalesce(d.base || ':' || CASE
           WHEN d.base IN ('obl', 'nmod') AND d.deprel <> 'nmod:poss' THEN p.marker
           WHEN d.base = 'conj' THEN m.marker END, d.deprel) AS relation,
       count(*) AS n
FROM words d
JOIN words h ON h.sentence_id = d.sentence_id AND h.position = d.head
LEFT JOIN prepositions p ON p.sentence_id = d.sentence_id AND p.position = d.position
LEFT JOIN members m ON m.sentence_id = d.sentence_id AND m.position = d.position
WHERE d.base NOT IN ('punct', 'case', 'cc')
GROUP BY ALL;

CREATE TEMP VIEW both_ways AS
SELECT head AS word, relation, dependent AS other, n FROM arcs
UNION ALL SELECT dependent, '-' || relation, head, n FROM arcs;

CREATE TEMP TABLE vocabulary AS
SELECT word, sum(n)::BIGINT AS a, (row_number() OVER (ORDER BY sum(n) DESC, word))::INTEGER AS id,
       list_position(['#n', '#v', '#a', '#r'], right(word, 2)) AS pos
FROM both_ways GROUP BY word;

CREATE TEMP TABLE relations AS
SELECT relation, row_number() OVER (ORDER BY sum(n) DESC, relation) AS id FROM both_ways GROUP BY relation;

CREATE TEMP TABLE pairs AS
SELECT w.id AS word, w.pos, w.a, o.id::BIGINT * 1048576 + r.id AS context, n AS ab
FROM both_ways p JOIN vocabulary w USING (word) JOIN vocabulary o ON o.word = p.other JOIN relations r USING (relation);

SET VARIABLE n = (SELECT sum(ab)::DOUBLE FROM pairs);
CREATE MACRO cell(seen, across, down) AS CASE WHEN seen > 0 THEN seen * ln(seen * getvariable('n') / (across::DOUBLE * down)) ELSE 0 END;

CREATE TEMP TABLE kept AS
WITH contexts AS (
    SELECT context, sum(ab)::DOUBLE AS b FROM pairs GROUP BY context
    HAVING getvariable('max_words_per_context') = 0 OR count(*) <= getvariable('max_words_per_context')
), scored AS (
    SELECT word, context, pos, (2 * (cell(ab, a, b) + cell(a - ab, a, getvariable('n') - b) + cell(b - ab, getvariable('n') - a, b)
        + cell(getvariable('n') - a - b + ab, getvariable('n') - a, getvariable('n') - b)))::FLOAT AS score
    FROM pairs JOIN contexts USING (context)
    WHERE pos IS NOT NULL AND a >= getvariable('min_word_count') AND ab >= getvariable('min_pair_count') AND getvariable('n') * ab > a * b
)
SELECT word, context * 4 + pos - 1 AS key, score, row_number() OVER (PARTITION BY word ORDER BY score DESC, context) AS rank
FROM scored QUALIFY rank <= getvariable('contexts');

COPY (
    SELECT w.word[:-3] AS lemma, right(w.word, 1) AS pos, o.word || '#' || relation AS context, score, rank
    FROM kept k JOIN vocabulary w ON w.id = k.word JOIN vocabulary o ON o.id = key // 4 // 1048576
    JOIN relations r ON r.id = key // 4 % 1048576
) TO 'contexts.parquet' (COMPRESSION zstd);

-- Each pair is joined once, and a heap per word takes the best, which beats a window over all pairs.
COPY (
    WITH shared AS MATERIALIZED (
        SELECT x.word AS x, y.word AS y, count(*) AS score FROM kept x JOIN kept y ON x.key = y.key AND x.word < y.word GROUP BY ALL
    ), best AS (
        SELECT x, min((65535 - score) * 4294967296 + y, getvariable('neighbours')) AS top
        FROM (FROM shared UNION ALL SELECT y, x, score FROM shared) GROUP BY x
    ), ranked AS (
        SELECT x, unnest(top) AS packed, generate_subscripts(top, 1) AS rank FROM best
    )
    SELECT w.word[:-3] AS lemma, right(w.word, 1) AS pos, o.word[:-3] AS neighbour, 65535 - packed // 4294967296 AS score, rank
    FROM ranked JOIN vocabulary w ON w.id = x JOIN vocabulary o ON o.id = packed % 4294967296
) TO 'neighbours.parquet' (COMPRESSION zstd);
