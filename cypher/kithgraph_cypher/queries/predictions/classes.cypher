// Writes a page of predicted classes, with the checks of predictions/numbers.
// Parameters: ids, keys, value, confidence, set, probability, unfamiliar (parallel lists; the last two may be null), run
// Columns: written
UNWIND range(0, size($ids) - 1) AS i
MATCH (p) WHERE id(p) = $ids[i]
WITH p, i
WHERE p:`<label>` AND (p.`<key>` = $keys[i] OR toStringOrNull(p.`<key>`) = $keys[i])
  AND (p.`<run>` IS NOT NULL
    OR coalesce(p.`<value>`, p.`<confidence>`, p.`<set>`, p.`<probability>`, p.`<unfamiliar>`) IS NULL)
SET p.`<value>` = $value[i], p.`<confidence>` = $confidence[i], p.`<set>` = $set[i],
  p.`<probability>` = $probability[i], p.`<unfamiliar>` = $unfamiliar[i], p.`<run>` = $run
RETURN count(p) AS written
