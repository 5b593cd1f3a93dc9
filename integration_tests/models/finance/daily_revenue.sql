select
    ordered_on,
    count(*) as orders,
    sum(amount) as revenue
from {{ ref('paid_orders') }}
group by ordered_on
