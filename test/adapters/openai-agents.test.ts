import { contract } from "./contract.ts";
import * as driver from "./drivers/openai-agents.ts";

contract(driver);
