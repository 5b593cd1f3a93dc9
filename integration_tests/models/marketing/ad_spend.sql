select
    account_id,
    spent_on,
    amount::numeric as amount
from {{ source('raw_ads', 'spend') }}
