from warehouse_ops.cli import main

main(prog_name="warehouse-ops")
