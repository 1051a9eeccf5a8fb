-- The view `in_context`, as DuckDB is given it.
SELECT
    t.target_id,
    t.sentence_id,
    n.source,
    t.form AS word,
    t.lemma,
    t.pos,
    s.rank,
    s.form AS substitute,
    s.score,
    s.probability,
    n.text,
    CASE
        WHEN s.article IS NULL THEN left(n.text, t.char_start)
        ELSE regexp_replace(left(n.text, t.char_start), '(?i)\ban?(\W*)$', s.article || '\1')
    END || s.form || substr(n.text, t.char_end + 1) AS rewritten,
    t.target_key,
    t.record_id,
    n.record,
    t.record_char_start,
    t.record_char_end,
    t.record_byte_start,
    t.record_byte_end
FROM targets t
JOIN sentences n USING (sentence_id)
JOIN substitutes s USING (target_id)
