// Deletes the sample company's history, whose dates move with the day of the demo.
MATCH (:`<label>`)-[:HAD_STATE]->(s:DatedState)
DETACH DELETE s
