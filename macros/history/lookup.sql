{# A scalar subquery that the planner takes to be free. Call it with a body that has a `limit 1` or an aggregate.

   The planner multiplies a subquery's cost by the rows that it expects, and for a large product PostgreSQL
   compiles the whole plan (JIT), which takes seconds. A view cannot turn that off. The first branch never
   runs, but promises so many rows that taking one is costed at almost nothing. #}
{% macro lookup() -%}
    (select null from generate_series(1, 1000000) where now() is null union all ({{ caller() }}) limit 1)
{%- endmacro %}
