// One lock node a target.
CREATE CONSTRAINT kithgraph_target IF NOT EXISTS FOR (t:KithTarget) REQUIRE t.name IS UNIQUE
