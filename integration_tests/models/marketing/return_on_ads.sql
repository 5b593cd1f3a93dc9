select
    ad_spend.spent_on,
    sum(ad_spend.amount) as spend,
    max(daily_revenue.revenue) / sum(ad_spend.amount) as revenue_per_spend
from {{ ref('ad_spend') }} as ad_spend
left join {{ ref('daily_revenue') }} as daily_revenue on ad_spend.spent_on = daily_revenue.ordered_on
group by ad_spend.spent_on
