-- One row per spell of failures or warnings of a node. A filter on the active ones reads no closed spell.

with spells as (
    select
        issue_id,
        node_id,
        node_name,
        resource_type,
        outcome,
        error_kind,
        message,
        opened_at,
        last_seen_at,
        occurrences,
        is_recurring,
        removed_at as closed_at,
        case when removed_at is null then 'active' else 'archived' end as state,
        case when removed_at is not null then 'removed' end as close_reason
    from {{ ref('int_ops__open_spells').render() }}

    union all

    select
        issue_id,
        node_id,
        node_name,
        resource_type,
        outcome,
        error_kind,
        message,
        opened_at,
        last_seen_at,
        occurrences,
        is_recurring,
        passed_at as closed_at,
        'archived' as state,
        'passed' as close_reason
    from {{ ref('int_ops__closed_spells').render() }}
),

flaky as materialized (
    select node_id
    from {{ ref('int_ops__failures').render() }}
    where started_at >= now() - interval '30 days'
    group by node_id
    having bool_or(was_retried) or count(distinct passed_at) >= 3
),

owners as materialized (
    select jsonb_object_agg(node_id, owner) as by_id
    from {{ ref('stg_ops__resources').render() }}
    where owner is not null
)

select
    spells.issue_id,
    spells.node_id,
    spells.node_name,
    spells.resource_type,
    spells.state,
    spells.outcome,
    spells.error_kind,
    spells.message,
    spells.opened_at,
    spells.last_seen_at,
    spells.closed_at,
    spells.close_reason,
    spells.occurrences,
    spells.is_recurring,
    spells.node_id in (select flaky.node_id from flaky) as is_flaky,
    (select owners.by_id from owners) ->> spells.node_id as owner,
    annotations.workflow_status,
    annotations.assignee,
    annotations.note,
    annotations.ticket_url,
    annotations.annotated_at,
    coalesce(annotations.version, 0) as version
from spells
left join {{ ref('stg_ops__annotations').render() }} as annotations on spells.issue_id = annotations.issue_id
