models:
  - name: customers
    description: One row per customer.
    config:
      meta: {owner: crm}
    columns:
      - name: customer_id
        data_tests: [unique]
      - name: email
        data_tests:
          - not_null:
              config:
                severity: warn
                store_failures: true
                meta:
                  ops: {key: [customer_id]}

  - name: ad_spend
    description: What each advertising account spent, per day.
    config:
      meta: {owner: [marketing, data-platform]}
    data_tests:
      - dbt_utils.unique_combination_of_columns:
          name: ad_spend_has_one_row_a_day
          arguments:
            combination_of_columns: [account_id, spent_on]
          config:
            enabled: "{{ var('has_dbt_utils', true) }}"

  - name: return_on_ads
    description: Revenue for each unit of advertising spend, per day.
    config:
      meta: {owner: marketing}
      tags: [reporting]

exposures:
  - name: marketing_dashboard
    type: dashboard
    description: What the marketing team opens every morning.
    owner: {name: marketing}
    depends_on:
      - ref('return_on_ads')
      - ref('customers')
