import { contract } from "./contract.ts";
import * as driver from "./drivers/claude-agent.ts";

contract(driver);
