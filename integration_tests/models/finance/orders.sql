{{ config(materialized='incremental', unique_key='order_id') }}

select
    order_id,
    customer_id,
    ordered_on,
    status,
    amount,
    loaded_at
from {{ ref('stg_orders') }}
{% if is_incremental() %}
    where loaded_at > (select max(built.loaded_at) from {{ this }} as built)
{% endif %}
