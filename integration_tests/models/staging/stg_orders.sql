select
    id as order_id,
    customer_id,
    ordered_on,
    status,
    loaded_at,
    amount_cents / 100.0 as amount
from {{ source('raw_shop', 'orders') }}
