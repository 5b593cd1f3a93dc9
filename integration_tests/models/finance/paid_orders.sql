{{ config(materialized='ephemeral') }}

select
    ordered_on,
    amount
from {{ ref('orders') }}
where status = 'paid'
