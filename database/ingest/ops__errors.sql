-- Error text holds data values and SQL, so none of it is kept. It only picks one of these sentences.
-- Returns {error_kind, sentence, what may be a name}. dbt's first line says who failed, and the next with text is the
-- database's own.
create or replace function ops__classify(resource_type text, status text, message text) returns text[]
language plpgsql immutable parallel safe as $$
declare
    head constant text := btrim(left(message, 2000), E' \r\n');
    heading constant text := split_part(head, E'\n', 1);
    line constant text := rtrim(substring(head from '\n\s*([^\n]*)'), E' \r');
    -- A function can raise any text, and can build SQL out of data.
    is_from_function constant boolean := strpos(message, 'CONTEXT:') > 0;
    known record;
begin
    if resource_type = 'operation' and message is null then
        return '{command_failed, dbt ended badly and named no failed node.}';
    elsif status = 'partial success' then
        return '{batches_failed, Some batches of the model failed.}';
    elsif status = 'skipped' then
        return '{ephemeral_failed, dbt could not compile an ephemeral model above the node.}';
    elsif resource_type = 'source' and status in ('warn', 'error') then
        return '{source_stale, The source is older than its freshness threshold.}';
    elsif status = 'warn' then
        return '{test_warned, The test found enough rows to warn.}';
    elsif status = 'fail' and resource_type = 'unit_test' then
        return '{unit_test_failed, The model''s output differs from the expected rows.}';
    elsif status = 'fail' then
        return '{test_failed, The test found enough rows to fail.}';
    elsif resource_type = 'unit_test'
        and message ~ 'server closed the connection|terminating connection|connection already closed'
    then
        return '{cut_off, The unit test lost its connection.}';
    elsif heading = 'ERROR' then
        return '{batches_failed, Every batch of the model failed.}';
    elsif heading like 'Compilation Error%' then
        return case
            when line like 'This model has an enforced contract%'
                then '{contract_mismatch, The model''s columns do not match its contract.}'
            when line like 'Not able to get columns for unit test %'
                then '{missing_relation, A table or view does not exist.}'
            when line like '% is undefined%' then '{undefined_macro, A macro or variable is not defined.}'
            when line like 'The source and target schemas on this incremental%'
                then '{schema_changed, The incremental model''s columns differ from its table''s.}'
            else '{compilation_error, dbt could not compile the node.}'
        end;
    elsif heading like 'Runtime Error%' then
        return '{runtime_error, dbt could not run the node.}';
    elsif (heading like 'Database Error%' or heading like '% failed, error:') is not true then
        return '{unknown, The error is of no known form. See the dbt log.}';
    end if;

    -- In `named`, @ stands for a plain identifier, and the whole line must match.
    select * into known
    from (values
        ('column % does not exist', 'missing_column', 'A column does not exist',
            'column "?(@(?:[.]@)?)"?(?: of relation "@")? does not exist'),
        ('relation % does not exist', 'missing_relation', 'A table or view does not exist',
            'relation "(@(?:[.]@)?)" does not exist'),
        ('schema % does not exist', 'missing_relation', 'A schema does not exist', null),
        ('missing FROM-clause entry%', 'missing_relation', 'The query uses a table that it does not select from', null),
        ('function % does not exist', 'missing_function', 'No function has that name and those argument types', null),
        ('operator does not exist%', 'type_mismatch', 'No operator takes those types', null),
        ('column % is of type %', 'type_mismatch', 'A value does not have its column''s type',
            'column "(@)" is of type [a-z ]+ but expression is of type [a-z ]+'),
        ('% types % cannot be matched', 'type_mismatch', 'Two branches of the query have different types', null),
        ('cannot cast type %', 'type_mismatch', 'One type cannot be cast to the other', null),
        ('column reference % is ambiguous', 'ambiguous_column', 'A column name is ambiguous',
            'column reference "(@)" is ambiguous'),
        ('column % specified more than once', 'ambiguous_column', 'A column is selected twice',
            'column "(@)" specified more than once'),
        ('column % must appear in the GROUP BY%', 'syntax_error', 'A column is neither grouped nor aggregated', null),
        ('syntax error%', 'syntax_error', 'The SQL has a syntax error', null),
        ('unterminated %', 'syntax_error', 'The SQL has a syntax error', null),
        ('invalid input %', 'invalid_value', 'A value cannot be converted to its type', null),
        ('invalid value %', 'invalid_value', 'A value cannot be converted to its type', null),
        ('malformed %', 'invalid_value', 'A value cannot be converted to its type', null),
        ('invalid byte sequence%', 'invalid_value', 'A value is not valid in the database''s encoding', null),
        ('character with byte sequence % has no equivalent%', 'invalid_value',
            'A value is not valid in the database''s encoding', null),
        ('value too long%', 'value_out_of_range', 'A value is too long for its column', null),
        ('numeric field overflow', 'value_out_of_range', 'A value is out of range for its type', null),
        ('% out of range%', 'value_out_of_range', 'A value is out of range for its type', null),
        ('division by zero', 'division_by_zero', 'The query divided by zero', null),
        ('more than one row returned%', 'too_many_rows', 'A subquery returned more than one row', null),
        ('% command cannot affect row a second time', 'too_many_rows', 'Several new rows match the same existing row',
            null),
        ('duplicate key value%', 'unique_violation', 'A row breaks a unique constraint',
            'duplicate key value violates unique constraint "(@)"'),
        ('could not create unique index%', 'unique_violation', 'A row breaks a unique constraint',
            'could not create unique index "(@)"'),
        ('null value in column%', 'not_null_violation', 'A column that must have a value is null',
            'null value in column "(@)"(?: of relation "@")? violates not-null constraint'),
        ('% violates check constraint%', 'check_violation', 'A row breaks a check constraint',
            'new row for relation "@" violates check constraint "(@)"'),
        ('% violates foreign key constraint%', 'foreign_key_violation', 'A row breaks a foreign key',
            'insert or update on table "@" violates foreign key constraint "(@)"'),
        ('% violates RESTRICT setting of foreign key%', 'foreign_key_violation', 'A row breaks a foreign key', null),
        ('% violates exclusion constraint%', 'unique_violation', 'A row breaks a unique constraint',
            'conflicting key value violates exclusion constraint "(@)"'),
        ('column % contains null values', 'not_null_violation', 'A column that must have a value is null',
            'column "(@)"(?: of relation "@")? contains null values'),
        ('no SQL/JSON item found%', 'invalid_value', 'A JSON path found no value', null),
        ('JSON path expression % must return single%', 'too_many_rows', 'A JSON path found more than one value', null),
        ('could not coerce % expression % to the RETURNING type', 'invalid_value',
            'A value cannot be converted to its type', null),
        ('%jsonpath item method %', 'invalid_value', 'A value cannot be converted to its type', null),
        ('% format is not recognized: %', 'invalid_value', 'A value cannot be converted to its type', null),
        ('invalid Roman numeral', 'invalid_value', 'A value cannot be converted to its type', null),
        ('empty WITHOUT OVERLAPS value%', 'check_violation', 'A row has an empty range in a temporal key', null),
        ('terminating connection due to transaction timeout', 'statement_timeout',
            'The transaction ran past the transaction timeout', null),
        ('permission denied%', 'permission_denied', 'The dbt role lacks a privilege',
            'permission denied for (?:table|view|materialized view) (@)'),
        ('must be owner%', 'permission_denied', 'The dbt role does not own the object',
            'must be owner of (?:table|view|materialized view) (@)'),
        ('relation % already exists', 'relation_conflict', 'A table or view already exists',
            'relation "(@)" already exists'),
        ('cannot drop % depend on it', 'relation_conflict', 'Other objects depend on what dbt had to drop', null),
        ('canceling statement due to statement timeout', 'statement_timeout',
            'The query ran past the statement timeout', null),
        ('canceling statement due to lock timeout', 'lock_timeout', 'The query waited too long for a lock', null),
        ('canceling statement%', 'canceled', 'The query was canceled', null),
        ('deadlock detected', 'deadlock', 'The query was part of a deadlock', null),
        ('could not serialize access%', 'concurrent_update', 'Another transaction changed the same data', null),
        ('tuple concurrently %', 'concurrent_update', 'Another transaction changed the same data', null),
        ('%No space left on device%', 'out_of_resources', 'The server''s disk is full', null),
        ('temporary file size exceeds%', 'out_of_resources', 'The query needs more temporary space than it may use',
            null),
        ('out of %memory%', 'out_of_resources', 'The server ran out of memory', null),
        ('connection %', 'connection_lost', 'The connection to the database failed', null),
        ('terminating connection%', 'connection_lost', 'The connection to the database failed', null),
        ('server closed the connection%', 'connection_lost', 'The connection to the database failed', null),
        ('could not % server%', 'connection_lost', 'The connection to the database failed', null),
        ('SSL %', 'connection_lost', 'The connection to the database failed', null)
    ) as forms (form, kind, sentence, named)
    where line like forms.form
    limit 1;

    if not found and is_from_function then
        return '{function_error, A database function or block raised an error.}';
    elsif not found then
        return '{database_error, The database reported an error. See the dbt log.}';
    end if;
    return array[known.kind, known.sentence || '.', case when not is_from_function
        then substring(line from '^' || replace(known.named, '@', '(?![0-9])(?:\w|[^\x01-\x7f])+') || '$') end];
end
$$;
