-- One row per data or unit test and invocation.

with tests as materialized (
    select
        node_id,
        tested_node_id,
        node_name,
        schema_name,
        test_type,
        column_name,
        severity
    from {{ ref('stg_ops__resources').render() }}
),

-- A map, so that each result costs one lookup whatever the planner expects of the history.
definitions as materialized (
    select
        jsonb_object_agg(
            tests.node_id,
            jsonb_build_array(tests.test_type, tested.schema_name, tested.node_name, tests.column_name, tests.severity)
        ) as by_id
    from tests
    left join tests as tested on tests.tested_node_id = tested.node_id
    where tests.test_type is not null
)

select
    attempts.run_id,
    attempts.job_id,
    attempts.job_run_id,
    attempts.invocation_id,
    attempts.node_id as test_id,
    attempts.node_name as test_name,
    known.definition ->> 0 as test_type,
    known.definition ->> 1 as schema_name,
    known.definition ->> 2 as model_name,
    known.definition ->> 3 as column_name,
    known.definition ->> 4 as severity,
    attempts.status,
    attempts.outcome,
    attempts.failures,
    attempts.started_at as detected_at,
    attempts.execution_seconds,
    attempts.error_kind,
    attempts.message,
    attempts.is_final_attempt,
    attempts.is_latest_run
from {{ ref('int_ops__attempts').render() }} as attempts
left join lateral (
    select
        coalesce(
            (select definitions.by_id from definitions) -> attempts.node_id,
            case
                when attempts.resource_type = 'unit_test'
                    then jsonb_build_array('unit', null, split_part(attempts.node_id, '.', 3), null, 'error')
            end,
            {% call warehouse_ops.lookup() %}
                select jsonb_build_array(old.test_type, old.schema_name, old.model_name, old.column_name, old.severity)
                from {{ ref('stg_ops__forgotten_tests').render() }} as old
                where old.test_id = attempts.node_id
                order by old.recorded_at desc
                limit 1
            {% endcall %}
        ) as definition
    limit 1 -- evaluates the definition once, not once per column
) as known on true
-- With coalesce, the planner expects half of the rows and not one in a hundred.
where coalesce(attempts.resource_type in ('test', 'unit_test'), false)
