-- One row per owner of a node or an issue. An issue with several owners counts for each.
{% set ops = warehouse_ops.ops_schema() %}

with owned as (
    select
        issues.opened_at,
        issues.closed_at,
        issues.is_recurring,
        notes.workflow_status,
        coalesce(nodes.owner, issues.owner) as owners
    from {{ warehouse_ops.inline('int_ops__issues') }} as issues
    left join {{ ops }}.ops__nodes as nodes on issues.node_key = nodes.node_key
    left join {{ ops }}.ops__notes as notes on issues.issue_id = notes.issue_id
    where (issues.closed_at is null or issues.closed_at > now() - interval '24 hours') and issues.merged_into is null

    union all

    select distinct
        null::timestamptz as opened_at,
        '-infinity'::timestamptz as closed_at,
        false as is_recurring,
        null::text as workflow_status,
        nodes.owner as owners
    from {{ ops }}.ops__nodes as nodes
    where nodes.owner is not null and not nodes.is_removed and not nodes.is_own
)

select
    listed.owner,
    count(*) filter (where owned.closed_at is null) as active,
    count(*) filter (where owned.closed_at is null and owned.workflow_status is null) as new,
    count(*) filter (where owned.opened_at > now() - interval '24 hours' and not owned.is_recurring) as opened,
    count(*) filter (where owned.opened_at > now() - interval '24 hours' and owned.is_recurring) as recurred,
    count(*) filter (where owned.closed_at > now() - interval '24 hours') as archived
from owned
left join string_to_table(owned.owners, ', ') as listed (owner) on true
group by listed.owner
