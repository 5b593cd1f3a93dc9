-- What the loaders have delivered before the example's first run. Times are relative to now.

create schema raw_shop;

create table raw_shop.customers as
select
    id,
    'customer' || id || '@example.com' as email,
    (array['DE', 'FR', 'NL', 'US'])[id % 4 + 1] as country_code
from generate_series(1, 500) as id;

create table raw_shop.orders as
select
    id,
    id % 500 + 1 as customer_id,
    current_date - 3 - id % 60 as ordered_on,
    case when id % 25 = 0 then 'refunded' else 'paid' end as status,
    1000 + id % 90 * 100 as amount_cents,
    now() - interval '50 hours' as loaded_at
from generate_series(1, 20000) as id;

create table raw_shop._dlt_loads as
select
    extract(epoch from now() - hours * interval '1 hour')::text as load_id,
    'shop' as schema_name,
    0::bigint as status,
    now() - hours * interval '1 hour' as inserted_at
from unnest(array[50, 26, 2]) as hours;

create schema raw_ads;

-- One row for each attempt to load an account's day. brand-us stopped loading three days ago.
create table raw_ads._reloads as
select
    account_id,
    current_date - days_ago as window_start,
    current_date - days_ago as window_end,
    now() - (days_ago * 24 - 10) * interval '1 hour' as loaded_at,
    'loaded' as status
from unnest(array['brand-eu', 'brand-us', 'retargeting']) as account_id
cross join generate_series(1, 30) as days_ago
where account_id != 'brand-us' or days_ago > 3;

create table raw_ads.spend as
select
    account_id,
    window_start as spent_on,
    (200 + length(account_id) * 10)::text || '.50' as amount,
    loaded_at
from raw_ads._reloads;

insert into raw_ads._reloads (account_id, status)
values ('brand-us', 'failed'), ('brand-us', 'failed');
