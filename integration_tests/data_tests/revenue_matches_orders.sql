-- Fails if the daily totals and the paid orders disagree.
select sum(revenue) as revenue
from {{ ref('daily_revenue') }}
having sum(revenue) != (
    select sum(orders.amount) from {{ ref('orders') }} as orders
    where orders.status = 'paid'
)
