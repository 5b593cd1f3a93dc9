select
    customers.customer_id,
    customers.email,
    countries.country_name
from {{ ref('stg_customers') }} as customers
left join {{ ref('countries') }} as countries on customers.country_code = countries.country_code
