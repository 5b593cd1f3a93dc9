groups:
  - name: finance
    owner: {name: finance-analytics}

models:
  - name: orders
    description: One row per order.
    config: {group: finance}
    columns:
      - name: order_id
        data_tests: [unique]
      - name: amount
        data_tests:
          - dbt_utils.accepted_range:
              name: orders_amount_is_positive
              arguments: {min_value: 0, inclusive: false}
              config:
                # The demo also runs where dbt_utils cannot be downloaded.
                enabled: "{{ var('has_dbt_utils', true) }}"

  - name: paid_orders
    config: {group: finance}

  - name: daily_revenue
    description: Paid orders and their sum, per day.
    config: {group: finance, tags: [reporting]}

unit_tests:
  - name: revenue_is_summed_per_day
    model: daily_revenue
    given:
      - input: ref('paid_orders')
        format: sql
        rows: select date '2026-01-01' as ordered_on, unnest(array[10, 15]) as amount
    expect:
      rows:
        - {ordered_on: 2026-01-01, orders: 2, revenue: 25}
