-- Always one row: the run that started last, of those that did more than check freshness, or 0.
{% set ops = warehouse_ops.ops_schema() %}

select
    coalesce((
        select runs.run_key from {{ ops }}.ops__runs as runs
        where runs.has_builds
        order by runs.started_at desc, runs.run_key desc
        limit 1
    ), 0) as run_key
