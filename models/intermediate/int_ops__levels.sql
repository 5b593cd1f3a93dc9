-- One row per node that an alert or a running command bears on.
{% set ops = warehouse_ops.ops_schema() %}

select distinct on (found.node_key) found.*
from {{ ops }}.ops__node_levels(
    (select pass from {{ ops }}.ops__settings),
    array(select {{ ops }}.ops__open_issues((select pass from {{ ops }}.ops__settings)))
) as found
